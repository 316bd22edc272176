# `make image` builds it. BASE is any Debian 13. The result holds none of its programs but Python.
ARG BASE=debian:13-slim

FROM ${BASE} AS python
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    ca-certificates libstdc++6 python3 python3-venv > /dev/null

FROM python AS distroless
COPY deploy/distroless.sh /
RUN /distroless.sh /rootfs

FROM python AS build
WORKDIR /src
COPY pyproject.toml constraints.txt ./
# The dependencies alone, so that a change of code reuses this layer.
RUN python3 -m venv --without-pip /opt/cairn/venv && python3 -m venv /opt/installer \
 && python3 -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' > requirements.txt \
 && /opt/installer/bin/pip --python /opt/cairn/venv install -q --no-cache-dir -c constraints.txt -r requirements.txt
COPY . .
RUN /opt/installer/bin/pip --python /opt/cairn/venv install -q --no-cache-dir --no-deps .
# Other local models, by hub name. CAIRN_COMPARER=none leaves the comparer's out.
ARG CAIRN_EMBEDDER_MODEL CAIRN_RERANKER_MODEL CAIRN_COMPARER
# For a mirror of the model hub.
ARG HF_ENDPOINT HF_HUB_DISABLE_XET HF_HUB_DOWNLOAD_TIMEOUT HF_HUB_ETAG_TIMEOUT
RUN CAIRN_CACHE_DIR=/opt/cairn/cache HF_HUB_CACHE=/opt/cairn/models HF_HUB_DISABLE_TELEMETRY=1 \
    /opt/cairn/venv/bin/python deploy/fill_caches.py \
 && chmod -R a+rX /opt/cairn/cache /opt/cairn/models
# The scanner ignores compiled rules that belong to another user.
RUN chown -R 65532:65532 /opt/cairn/cache/secret-rules

FROM scratch
COPY --from=distroless /rootfs /
COPY --from=build /opt/cairn /opt/cairn
ARG CAIRN_EMBEDDER_MODEL CAIRN_RERANKER_MODEL CAIRN_COMPARER VERSION
LABEL org.opencontainers.image.title=cairn org.opencontainers.image.version=${VERSION}
ENV PATH=/opt/cairn/venv/bin HOME=/tmp LANG=C.UTF-8 PYTHONUNBUFFERED=1 \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
    CAIRN_CACHE_DIR=/opt/cairn/cache HF_HUB_CACHE=/opt/cairn/models HF_HUB_OFFLINE=1 \
    CAIRN_EMBEDDER_MODEL=${CAIRN_EMBEDDER_MODEL} CAIRN_RERANKER_MODEL=${CAIRN_RERANKER_MODEL} \
    CAIRN_COMPARER=${CAIRN_COMPARER}
USER 65532:65532
ENTRYPOINT ["cairn"]
