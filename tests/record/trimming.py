"""What the tests of --max-size share."""

import contextlib
import os
import threading

MIB = 1 << 20

# A pool's made-up addresses make two runs alike. Its argument is the number of steps.
SEEDED = """
    uint64_t seed = 1, slots[512], top = 1 << 30;
    uint64_t draw(void) { return (seed = seed * 6364136223846793005u + 1) >> 33; }
    void* volatile lost;
    accelscope_pool pool;
    void churn(void) {
      for (int i = 0; i < 2000; ++i) {
        uint64_t slot = draw() % 512, size = 1 + draw() % 4096;
        if (slots[slot]) accelscope_pool_free(pool, slots[slot]);
        slots[slot] = (slot + 1) << 16;
        accelscope_pool_allocate(pool, slots[slot], size); // @churn
      }
    }
    void begin(void) {
      lost = malloc(777); // @lost
      lost = 0;
      accelscope_pool_allocate(pool, 1L << 40, 5000); // @old
      accelscope_set_owner(1L << 40, "table");
      accelscope_pool_allocate(pool, 2L << 40, 1 << 30); // @spike
      accelscope_pool_free(pool, 2L << 40);
      accelscope_pool_free(pool, 2L << 40); // @twice
      accelscope_pool_allocate(pool, 3L << 40, 99);
      accelscope_mark("begun");
    }
    int main(int count, char** words) {
      pool = accelscope_pool_open("made", 0);
      accelscope_range whole = accelscope_range_begin("whole");
      begin();
      for (int step = 1; step <= atoi(words[1]); ++step) {
        churn();
        if (step > 10) accelscope_pool_allocate(pool, top += 1 << 16, 50000); // @grows
        accelscope_step();
      }
      accelscope_pool_free(pool, 3L << 40);
      accelscope_range_end(whole);
      accelscope_mark("last");
      if (count > 2) raise(SIGSEGV);
    }
"""


def size_of(directory):
    """No less than either `du` or `ls` says. Files may come and go meanwhile."""
    total = 0
    for folder, _, names in os.walk(directory):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                status = os.stat(os.path.join(folder, name))
                total += max(status.st_size, status.st_blocks * 512)
    return total


@contextlib.contextmanager
def measuring(directory):
    """Gives a list that fills with the directory's sizes."""
    sizes, done = [], threading.Event()

    def measure():
        while not done.wait(0.005):
            sizes.append(size_of(directory))

    thread = threading.Thread(target=measure)
    thread.start()
    try:
        yield sizes
    finally:
        done.set()
        thread.join()
        sizes.append(size_of(directory))


def timeless(value):
    """Without what differs between two runs of one program."""
    if isinstance(value, list):
        return [timeless(each) for each in value]
    if not isinstance(value, dict):
        return value
    varies = ("_ms", "pid", "process", "seconds", "per_second", "steps_left", "address")
    return {key: timeless(each) for key, each in value.items() if not key.endswith(varies)}
