# shellcheck shell=bash
# NVIDIA's compiler and libraries. They load with no GPU, and then find no device.
#
#   13/bin/nvcc           CUDA 13.0
#   13/include, 13/lib    its runtime (libcudart.so.13, libcudart_static.a) and CUPTI 13.0 (libcupti.so.13)
#   12/include, 12/lib    the runtime (libcudart.so.12) and CUPTI (libcupti.so.12) of CUDA 12.9
#   driver/libcuda.so.1   the driver's library, version 590
#
# Each include/ is enough to compile against cupti.h.
# debian: g++ python3-venv
pip install --no-deps --no-compile --target wheels \
    nvidia-{cuda-nvcc,nvvm,cuda-crt}==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-cuda-{cccl,cupti}==13.0.85 \
    nvidia-cuda-{runtime,cupti}-cu12==12.9.79
mv wheels/nvidia/cu13 13
ln -s libcudart.so.13 13/lib/libcudart.so
ln -s lib 13/lib64
mkdir 12
cp -r wheels/nvidia/cuda_{runtime,cupti}/{include,lib} 12
cp -r 13/include/crt 12/include

unpack_conda cuda-compat-impl=590.48.01
mkdir driver
cp -L prefix/cuda-compat/libcuda.so.1 driver
ln -s libcuda.so.1 driver/libcuda.so
rm -r wheels prefix 1[23]/lib/libnvperf_*
