FROM mambaorg/micromamba:2.3.2 AS runtime
RUN micromamba create --yes --prefix /opt/conda/envs/onnx --override-channels --channel conda-forge 'onnxruntime-cpp=1.24.2=*cpu'

FROM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /nightlearn .

FROM debian:12.11-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home nightlearn && install --directory --owner nightlearn /models
COPY --from=runtime /opt/conda/envs/onnx/lib /opt/conda/envs/onnx/lib
COPY --from=build /nightlearn /usr/local/bin/nightlearn
ENV NIGHTLEARN_EMBEDDING_RUNTIME=/opt/conda/envs/onnx/lib/libonnxruntime.so HF_HOME=/models
USER nightlearn
EXPOSE 7420
ENTRYPOINT ["nightlearn"]
