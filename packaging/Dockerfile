# ./dev package tarball && docker build --file packaging/Dockerfile --tag logwake:0.1.0 build/dist
FROM debian:12-slim AS unpacked
COPY logwake-*-linux-x86_64.tar.gz /tmp/logwake.tar.gz
RUN mkdir /tree && tar --extract --file /tmp/logwake.tar.gz --directory /tree --strip-components=1

FROM debian:12-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/logwake logwake \
    && install --directory --owner logwake --group logwake /var/cache/logwake
COPY --from=unpacked /tree /usr/local
ENV XDG_CACHE_HOME=/var/cache/logwake
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/logwake
EXPOSE 9187
ENTRYPOINT ["logwake"]
CMD ["run", "--config", "/etc/logwake/pipeline.yml", "--listen", "0.0.0.0:9187", "--log-format", "json"]
