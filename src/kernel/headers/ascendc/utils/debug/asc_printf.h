// A part of this one.
#include <kernel_operator.h>
