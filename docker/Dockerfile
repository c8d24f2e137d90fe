# CTI with every CPU tool that it can use. docs/reference/docker.md has the commands.
FROM python:3.12-slim-bookworm

# An older clang's OpenMP runtime needs /dev/shm, which confined code may not write to.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        make patch gcc g++ gfortran clang-19 libomp-19-dev \
        llvm-19 valgrind pocl-opencl-icd ocl-icd-opencl-dev libseccomp2 \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=$PATH:/usr/lib/llvm-19/bin:/usr/local/lib/python3.12/site-packages/nvidia/cu13/bin

WORKDIR /opt/cti
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY cti cti
COPY plugins plugins
COPY codelets codelets
RUN pip install --no-cache-dir --constraint constraints.txt '.[server]'

# NVIDIA's container toolkit brings the driver, but not the file that tells OpenCL of it.
ARG CUDA=no
RUN if [ "$CUDA" = yes ]; then \
        pip install --no-cache-dir --constraint constraints.txt '.[cuda]' \
            'cuda-toolkit[nvrtc,nvcc,cudart,cccl]==13.0.*' \
        && echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd; \
    fi

COPY docker/entry.py /usr/local/bin/cti-entry
RUN chmod 755 /usr/local/bin/cti-entry \
    && useradd --create-home --uid 1000 cti \
    && install --directory --owner cti --group cti --mode 700 /repository /cache /locks /kernels
USER 1000:1000
ENV CTI_HOME=/repository CTI_CACHE=/cache CTI_LOCKS=/locks
VOLUME /repository /cache
WORKDIR /kernels
EXPOSE 8000
ENTRYPOINT ["cti-entry"]
