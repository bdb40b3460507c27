FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unknown
RUN make build VERSION="$VERSION" && packaging/notices.sh >bin/THIRD_PARTY_NOTICES

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates tzdata && rm -rf /var/lib/apt/lists/* \
	&& useradd --system --uid 545 --user-group --home-dir /var/lib/freshet freshet \
	&& install -d -o freshet -g freshet -m 0700 /var/lib/freshet
COPY --from=build /src/bin/freshet /usr/local/bin/
COPY --from=build /src/LICENSE /src/bin/THIRD_PARTY_NOTICES /usr/share/doc/freshet/
USER 545:545
WORKDIR /var/lib/freshet
VOLUME /var/lib/freshet
# These addresses are beyond loopback, so the server needs FRESHET_PASSWORD or FRESHET_PASSWORD_FILE.
ENV FRESHET_DATA=/var/lib/freshet/data FRESHET_LISTEN=0.0.0.0:5454 FRESHET_HTTP=0.0.0.0:5455
EXPOSE 5454 5455
ENTRYPOINT ["freshet"]
CMD ["serve"]
