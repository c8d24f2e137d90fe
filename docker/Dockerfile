# CTI with every CPU tool that it can use. docs/installing.md has the commands.
FROM python:3.12-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        make patch gcc g++ gfortran clang libomp-dev pocl-opencl-icd ocl-icd-opencl-dev \
    && rm -rf /var/lib/apt/lists/*

COPY . /opt/cti
RUN pip install --no-cache-dir --constraint /opt/cti/constraints.txt /opt/cti

RUN useradd --create-home cti && install --directory --owner cti /repository
USER cti
ENV CTI_HOME=/repository
VOLUME /repository
WORKDIR /kernels
ENTRYPOINT ["cti"]
