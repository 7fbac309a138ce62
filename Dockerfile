# sonoflow and its tools, set up by build.sh. docs/install.md shows how to use the host's Vivado from here.
# Ubuntu 22.04 is a system that every Vivado from 2022.2 to 2024.2 supports.
FROM ubuntu:22.04

# Only Python is for sonoflow. The locale and the libraries are for a mounted Vivado.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates python3 python3-venv \
        locales libtinfo5 libncurses5 libudev1 libglib2.0-0 libpixman-1-0 \
        libx11-6 libxext6 libxi6 libxrender1 libxtst6 \
    && locale-gen en_US.UTF-8 \
    && rm -rf /var/lib/apt/lists/*

ENV LANG=en_US.UTF-8 SONOFLOW_TOOLS=/opt/sonoflow-tools
COPY . /opt/sonoflow
# To train on a GPU, build with --build-arg SONOFLOW_TORCH=cuda.
ARG SONOFLOW_TORCH=cpu
# The image's users cannot write bytecode, so it is made here. Some packages ship files that do not compile.
RUN /opt/sonoflow/build.sh --setup && rm -rf /root/.cache \
    && { /opt/sonoflow/.venv/bin/python -m compileall -qq /opt/sonoflow || true; }

# Any user may run the image, so that the files it writes belong to them.
ENV PATH=/opt/sonoflow/.venv/bin:$PATH HOME=/tmp USER=sonoflow
WORKDIR /project
ENTRYPOINT ["/opt/sonoflow/scripts/docker-entrypoint"]
CMD ["--help"]
