/* Another name for what this has. */
#include <cuda_runtime_api.h>
