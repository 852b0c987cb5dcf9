"""Copies, streams and launches on the Ascend stand-ins."""

from harness import pick


def test_copies_memsets_and_streams(lab, any_ascend):
    program = any_ascend.compile(
        lab,
        """
        int main() {
          char *block, host[1000] = "carried", back[1000];
          void *streams[2], *contexts[2];
          OK(aclrtCreateContext(&contexts[1], 1));
          OK(aclrtCreateContext(&contexts[0], 0));
          OK(aclrtSetCurrentContext(contexts[1]));
          OK(aclrtMalloc(&block, 1000, NORMAL_ONLY));
          OK(aclrtCreateStream(&streams[0]));
          OK(aclrtCreateStreamWithConfig(&streams[1], 0, 0));
          OK(aclrtMemset(block, 1000, 1, 900));
          OK(aclrtMemsetAsync(block, 1000, 2, 80, streams[0]));
          OK(rtMemset(block, 1000, 3, 7));
          OK(aclrtMemcpy(block, 1000, host, 100, HOST_TO_DEVICE));
          OK(aclrtMemcpy2d(block + 200, 50, host, 40, 10, 3, HOST_TO_DEVICE));
          OK(rtMemcpy(block + 400, 600, host, 4, HOST_TO_DEVICE));
          OK(aclrtMemcpyAsync(block + 500, 500, block, 8, DEVICE_TO_DEVICE, streams[0]));
          OK(aclrtMemcpyAsync(back, 1000, block + 500, 200, DEVICE_TO_HOST, streams[0]));
          OK(aclrtMemcpy2dAsync(back + 200, 50, block, 40, 20, 2, DEVICE_TO_HOST, streams[1]));
          GIVES(RT_BAD_PARAMETER, aclrtMemcpy(block, 10, host, 11, HOST_TO_DEVICE));
          GIVES(RT_BAD_PARAMETER, aclrtMemset(block, 10, 0, 11));
          OK(aclrtSynchronizeStream(streams[0]));
          OK(aclrtSynchronizeStreamWithTimeout(streams[1], 10));
          OK(aclrtSynchronizeDevice());
          OK(aclrtDestroyStream(streams[0]));
          OK(aclrtFree(block));
          puts(back);
        }
        """,
    )
    report = any_ascend.trace(lab, program)
    assert (report.result.stdout, report["findings"]) == ("carried\n", [])
    work = report.work("ascend", 1)
    traffic = pick(work, "copies", "copies_to_device", "copies_to_host", "memsets")
    assert [pick(each, "count", "bytes") for each in traffic] == [
        (6, 382),
        (3, 134),
        (2, 240),
        (3, 987),
    ]
    assert pick(work, "synchronizations", "streams_created", "streams_destroyed") == (3, 2, 1)


def test_kernels_by_name(lab, any_ascend):
    # An operator's binary has one function for each tiling key, with the key after the name.
    kernels = lab.compile("void Softmax_7(void) {} void Softmax_17(void) {}", "-c", name="ops.c")
    program = any_ascend.compile(
        lab,
        """
        int main(int count, char** words) {
          static char elf[1 << 16], stub, unknown;
          rtDevBinary binary = {RT_VECTOR_BINARY, 0, elf, read(open(words[1], 0), elf, sizeof elf)};
          rtArgsEx args = {0};
          void *handle, *add, *by_entry;
          OK(aclrtSetDevice(1));
          OK(aclrtBinaryLoadFromData(elf, binary.length, 0, &handle));
          char name[] = "_Z3addPfi";
          OK(aclrtBinaryGetFunction(handle, name, &add));
          memset(name, 'x', 4);
          OK(aclrtLaunchKernel(add, 8, 0, 0, 0));
          OK(aclrtLaunchKernelV2(add, 8, 0, 0, 0, 0));
          OK(aclrtLaunchKernelWithConfig(add, 8, 0, 0, 0, 0));
          OK(aclrtLaunchKernelWithHostArgs(add, 8, 0, 0, 0, 0, 0, 0));
          GIVES(RT_BAD_PARAMETER, aclrtLaunchKernel(add, 0, 0, 0, 0));

          OK(rtDevBinaryRegister(&binary, &handle));
          OK(rtFunctionRegister(handle, &stub, "gelu", "gelu", 0));
          OK(rtKernelLaunch(&stub, 8, 0, 0, 0, 0));
          OK(rtKernelLaunchWithFlagV2(&stub, 8, &args, 0, 0, 0, 0));
          GIVES(RT_BAD_PARAMETER, rtKernelLaunch(&unknown, 8, 0, 0, 0, 0));

          OK(rtRegisterAllKernel(&binary, &handle));
          OK(rtKernelLaunchWithHandleV2(handle, 7, 8, &args, 0, 0, 0));
        }
        """,
    )
    report = any_ascend.trace(lab, program, kernels)
    work = report.work("ascend", 1)
    named = [pick(kernel, "name", "launches") for kernel in work["kernels"]]
    assert (work["launches"], named) == (
        7,
        [("add(float*, int)", 4), ("gelu", 2), ("Softmax_7", 1)],
    )
    assert "graph" not in report.notes


def test_a_damaged_kernel_binary_costs_only_the_names(lab, ascend):
    kernels = lab.compile("void Softmax_7(void) {}", "-c", name="ops.c")
    program = ascend.compile(
        lab,
        """
        void launch(const char* elf, long size) {
          static char room[2 << 16] __attribute__((aligned(1 << 16)));
          char* end = room + (1 << 16);
          mprotect(end, 1 << 16, PROT_NONE);  // Reading on would crash.
          void* handle;
          rtDevBinary binary = {RT_VECTOR_BINARY, 0, memcpy(end - size, elf, size), size};
          OK(rtRegisterAllKernel(&binary, &handle));
          OK(rtKernelLaunchWithHandleV2(handle, 7, 8, &(rtArgsEx){0}, 0, 0, 0));
        }
        int main(int count, char** words) {
          static char elf[1 << 16];
          long size = read(open(words[1], 0), elf, sizeof elf);
          OK(aclrtSetDevice(0));
          for (long at = 0; at < size; ++at) {
            launch(elf, at);
            elf[at] = ~elf[at];
            launch(elf, size);
            elf[at] = ~elf[at];
          }
          printf("%ld", 2 * size);
        }
        """,
    )
    report = ascend.trace(lab, program, kernels)
    assert report.work("ascend")["launches"] == int(report.result.stdout)


def test_visible_devices_are_reported_by_the_drivers_numbers(lab, any_ascend):
    program = any_ascend.compile(
        lab,
        """
        int main() {
          void *block, *freed;
          OK(aclrtSetDevice(1));
          OK(aclrtMalloc(&block, 100, NORMAL_ONLY)); // @block
          OK(aclrtMalloc(&freed, 200, NORMAL_ONLY));
          OK(aclrtMemset(block, 100, 0, 100));
          OK(aclrtFree(freed));
        }
        """,
    )
    report = any_ascend.trace(lab, program, env={"ASCEND_RT_VISIBLE_DEVICES": "2,3"})
    assert report.accused(program, "device", "bytes") == [("block", "leak", 3, 100)]
    assert pick(report.pool("ascend"), "device", "live_bytes") == (3, (2 << 20) + 100)
    assert report.work("ascend", 3)["memsets"] == {"count": 1, "bytes": 100}


def test_a_graph_is_said_to_hide_its_work(lab, ascend):
    text = "int main() { OK(aclrtSetDevice(0)); OK(aclmdlRIExecuteAsync(main, 0)); }"
    assert "graph" in ascend.trace(lab, ascend.compile(lab, text)).notes
