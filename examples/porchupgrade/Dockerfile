# From the repository's root: docker build -f examples/porchupgrade/Dockerfile -t porchupgrade .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /porchupgrade ./examples/porchupgrade

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /porchupgrade /porchupgrade
USER 65532:65532
ENTRYPOINT ["/porchupgrade"]
CMD ["controller"]
