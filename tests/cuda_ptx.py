"""Compiles every CUDA kernel to PTX, which needs no GPU. test_cuda_kernels.py runs this file."""

from functools import partial
from types import SimpleNamespace

from numba import cuda
from numba.cuda import dispatcher, types

from streamspot_kernels import cuda as kernels

INTS, FLOATS = types.int32[::1], types.float32[::1]


def array(dtype, dimensions):
    return types.Array(dtype, dimensions, "C")


def signatures():
    boxes, stride = array(types.float32, 2), types.float32
    yield (
        kernels.roi_rotate_kernel,
        (stride, array(types.uint8, 4), boxes, INTS, INTS, INTS, array(types.float32, 3)),
    )
    for real in (types.float16, types.float32):
        yield (
            kernels.roi_rotate_kernel,
            (stride, array(real, 4), boxes, INTS, INTS, INTS, array(real, 3)),
        )
        yield kernels.cells_over_kernel, (types.float64, array(real, 4), INTS, boxes)
        yield kernels.standardise_kernel, (array(real, 3), INTS, INTS)
        yield kernels.greedy_ctc_kernel, (array(real, 2), INTS, INTS, INTS, INTS, FLOATS, FLOATS)


for capability in ((7, 5), (8, 7), (9, 0)):
    # Numba asks the GPU which target to compile a kernel's helper functions for.
    dispatcher.get_current_device = partial(SimpleNamespace, compute_capability=capability)
    for kernel, arguments in signatures():
        ptx, _ = cuda.compile_ptx(kernel.py_func, arguments, cc=capability, device=False)
        target = next(line for line in ptx.splitlines() if line.startswith(".target"))
        print(kernel.py_func.__name__, target.split()[1], ".entry" in ptx)
