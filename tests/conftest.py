import os

from hypothesis import settings

# Property tests are seeded and quick. TASKP_TEST_EXAMPLES=5000 searches further.
settings.register_profile(
    "taskp",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("TASKP_TEST_EXAMPLES", "100")),
)
settings.load_profile("taskp")
