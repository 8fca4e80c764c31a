# From the project's root: docker build -f deploy/Dockerfile -t cytomill .
#
# Compose falls back to the classic builder where buildx is missing, so this uses nothing that only
# BuildKit has.

# Any Linux with bash, and glibc 2.34 or newer.
ARG BASE_IMAGE=debian:13-slim
# Only /bin/micromamba and the list of certificate authorities are taken from this.
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2

FROM ${MICROMAMBA_IMAGE} AS micromamba

FROM ${BASE_IMAGE} AS tools
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY --from=micromamba /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY deploy/environment.yml /tmp/
ENV MAMBA_ROOT_PREFIX=/opt/mamba
RUN micromamba create --yes --quiet --ssl-verify /etc/ssl/certs/ca-certificates.crt \
      --prefix /opt/conda --file /tmp/environment.yml
# The bundled libraries' terms, and their versions.
RUN mkdir /opt/licenses && \
    find /opt/mamba/pkgs -type d -path '*/info/licenses' | while read -r folder; do \
      cp -r "$folder" "/opt/licenses/$(basename "${folder%/info/licenses}")"; \
    done

FROM tools AS build
ENV LANG=C.UTF-8 LC_ALL=C.UTF-8 \
    CCACHE_DIR=/var/cache/ccache CCACHE_BASEDIR=/src CCACHE_COMPILERCHECK=content
WORKDIR /src
COPY . .
RUN micromamba run --prefix /opt/conda sh -ec ' \
      cmake --preset conda -DCYTOMILL_TESTS=OFF; \
      cmake --build build/conda --parallel "$(nproc)"; \
      cmake --install build/conda --strip --component programs --prefix /opt/cytomill'

# The same programs, with the test programs beside them. Only --target tests builds this.
FROM build AS tests
RUN micromamba run --prefix /opt/conda sh -ec ' \
      cmake --preset conda; \
      cmake --build build/conda --parallel "$(nproc)"; \
      cmake --install build/conda --strip --component tests --prefix /opt/cytomill'

FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title=Cytomill org.opencontainers.image.licenses=Apache-2.0
COPY --from=tools /opt/licenses /opt/cytomill/share/licenses
COPY --from=tools /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /opt/cytomill /opt/cytomill
RUN echo 'cytomill:x:10001:10001::/nonexistent:/usr/sbin/nologin' >>/etc/passwd && \
    echo 'cytomill:x:10001:' >>/etc/group && \
    install -d -o 10001 -g 10001 -m 700 /var/spool/cytomill
# GKE mounts the driver under /usr/local/nvidia, and does not tell the loader.
ENV PATH=/opt/cytomill/bin:/usr/local/bin:/usr/bin:/bin \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    CYTOMILL_LISTEN=0.0.0.0:50051 \
    CYTOMILL_METRICS_LISTEN=0.0.0.0:9464 \
    CYTOMILL_SPOOL_DIR=/var/spool/cytomill
USER 10001:10001
VOLUME /var/spool/cytomill
EXPOSE 50051 9464
HEALTHCHECK --interval=10s --timeout=10s --start-period=120s CMD ["cytomill", "status", "--health"]
CMD ["cytomill-server"]
