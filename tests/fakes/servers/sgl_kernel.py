"""Stands in for SGLang's compiled kernels, which PyPI has only for GPUs.

With the `torch_native` backend SGLang imports a few of them and calls none. This must not become a
package: SGLang has to see `import sgl_kernel.scalar_type` fail.
"""


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)

    def kernel(*arguments, **keywords):
        raise NotImplementedError(f"sgl_kernel.{name} needs a GPU")

    return kernel
