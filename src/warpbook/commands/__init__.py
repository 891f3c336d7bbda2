"""The commands of `warpbook`, one to a module, and the parts that only they need."""
