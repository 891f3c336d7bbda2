import pytest

from warpbook.lessons import exercises
from warpbook.lessons.checker import judge
from warpbook.runtime import sources


@pytest.fixture
def verdict_on():
    def verdict(text, exercise="00_add"):
        exercise = exercises.find(exercise) if isinstance(exercise, str) else exercise
        return judge(exercise, sources.from_text(text, "answer.cu"))

    return verdict
