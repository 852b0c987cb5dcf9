/* Another name for what this has. */
#include <device_functions.h>
