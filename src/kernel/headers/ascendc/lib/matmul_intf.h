#error "accelscope cc does not support the Matmul library"
