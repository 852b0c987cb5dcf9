/* Programs name this header, and NVIDIA's own include it whatever they use. */
#include <cuda_runtime.h>
