FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /image/sideboard ./cmd/sideboard
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
    && install -m 644 LICENSE /image/LICENSE \
    && install -d -m 1777 /image/tmp

# The binary embeds its time zones, migrations and console, so it needs no base image.
FROM scratch
COPY --from=build /image/ /
ENV PATH=/
# A number, because Kubernetes cannot check runAsNonRoot against a name.
USER 65532:65532
ENTRYPOINT ["/sideboard"]
