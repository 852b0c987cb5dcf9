#error "accelscope cc does not support the pointer-based C API"
