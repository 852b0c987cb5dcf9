#error "accelscope cc does not support SIMT functions"
