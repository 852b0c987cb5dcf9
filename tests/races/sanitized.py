"""What the tests under ThreadSanitizer share."""

import re

from harness import check, side_build

# Its shadow memory needs addresses that a kernel with wide randomisation gives away.
FIXED_ADDRESSES = ("setarch", "--addr-no-randomize")


def build(target):
    """The folder that has the library."""
    return side_build("races", "-DACCELSCOPE_TESTS=ON", targets=[target]) / "races"


def runtime():
    return check("g++", "-print-file-name=libtsan.so").stdout.strip()


def races_in(stderr):
    return re.findall(r"SUMMARY: ThreadSanitizer: (.*)", stderr)
