import pytest

from harness import Lab

# A front end hands requests to a worker process, which serves them as one batch.
SERVER = """
    import asyncio, os, time
    import accelscope
    from accelscope import instant, span

    async def tokenize(request, wait_for, then):
        await wait_for[0].wait()
        with span("tokenize", domain="Request", request=request, length=len(request)):
            then[0].set()
            await wait_for[1].wait()
        then[1].set()

    async def overlap():
        start, one, two, three = (asyncio.Event() for _ in range(4))
        start.set()
        await asyncio.gather(
            tokenize("a", (start, two), (one, three)), tokenize("bb", (one, three), (two, start))
        )

    def work():
        pool = accelscope.Pool("cache", 1)
        pool.allocate(0x1000, 1000)  # @kept
        for step in range(3):
            with span("batch", domain="Model", request=["a", "bb-0"], tokens=[5, 7], share=0.5):
                with accelscope.range("layer"):
                    for size in range(1, 2001):
                        pool.allocate(0x10000, size * (step + 1))  # @brief
                        pool.free(0x10000)
            accelscope.counter("depth", step - 0.5, domain="Queue")
            accelscope.step()
        accelscope.mark("served")
        span("cut off").__enter__()

    for request in ("a", "bb"):
        instant("arrive", domain="Request", request=request)
    asyncio.run(overlap())
    accelscope.link("bb", "bb-0")
    if os.fork() == 0:
        work()
        os._exit(0)
    os.wait()
    for request in ("a", "bb-0"):
        instant("reply", domain="Request", request=request)
"""

# The name is that of a file, a function, a pool, a request, a key and much else.
HOSTILE = r"""
    #define NAME "<b a=\"1\">'&{0}[x](y);\\\xff\n\t\xc3\xa9 12"
    void *volatile kept;
    void leak(void) __asm__("\"le<a>k;\xfe\"");
    #line 7 "/so urce/<i>\"%41#?\xfd.c"
    void leak(void) { kept = malloc(1000); kept = NULL; }
    int main(void) {
      accelscope_detail details[] = {accelscope_request(NAME), accelscope_text(NAME, NAME)};
      accelscope_span_end(accelscope_span_begin(NAME, NAME, details, 2), NULL, 0);
      accelscope_instant(NAME, NAME, details, 2);
      accelscope_counter("", NAME, 1);
      accelscope_mark(NAME);
      accelscope_pool pool = accelscope_pool_open(NAME, 0);
      accelscope_pool_allocate(pool, 4096, 77);
      accelscope_find_api()->note(NAME);
      leak();
    }
"""


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("served").resolve())
    script = lab.script(SERVER)
    report = lab.trace_python(script, options=("--host", "off"))
    report.source = script
    return report


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("hostile").resolve())
    report = lab.trace_all(lab.compile(HOSTILE))
    report.name = '<b a="1">\'&{0}[x](y);\\\\xff\n\té 12'
    report.file = '/so urce/<i>"%41#?\\xfd.c'
    return report
