"""The steps of `warpbook check`: list files, tell students apart, find answers, judge, write."""
