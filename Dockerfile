# Two images: `firedamp` for six services and every command, and `firedamp-forecaster`, which adds torch.
#   docker build --tag firedamp:0.3.0 .
#   docker build --tag firedamp-forecaster:0.3.0 --target firedamp-forecaster .

FROM python:3.11.14-slim-trixie AS python

FROM python AS dependencies
ARG UV_COMPILE_BYTECODE=1
ENV PATH=/opt/uv/bin:$PATH VIRTUAL_ENV=/opt/firedamp UV_CONSTRAINT=/opt/source/constraints.txt
WORKDIR /opt/source
COPY pyproject.toml constraints.txt ./
RUN pip install --constraint constraints.txt --target /opt/uv uv && uv venv --python python /opt/firedamp
RUN uv pip install --requirement pyproject.toml --extra cluster

FROM dependencies AS build
COPY . .
RUN uv pip install --no-deps .

FROM dependencies AS build-forecaster
# uv knows where torch's makers publish their CPU build. An empty value takes PyPI's, with 3 GB of CUDA.
ARG TORCH_BACKEND=cpu
RUN uv pip install --requirement pyproject.toml --extra torch ${TORCH_BACKEND:+--torch-backend=$TORCH_BACKEND}
COPY . .
RUN uv pip install --no-deps .

FROM python AS runtime
RUN useradd --uid 10001 --user-group --no-create-home firedamp && install -d -o firedamp /var/lib/firedamp
# The libraries would start a thread for each core of the node, whatever the container's share of it.
ENV PATH=/opt/firedamp/bin:$PATH OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
ENV FIREDAMP_HOST=0.0.0.0 FIREDAMP_SPOOL_DIR=/var/lib/firedamp/spool
USER 10001:10001
WORKDIR /tmp
EXPOSE 8000
ENTRYPOINT ["firedamp"]

FROM runtime AS firedamp-forecaster
COPY --from=build-forecaster /opt/firedamp /opt/firedamp

FROM runtime AS firedamp
COPY --from=build /opt/firedamp /opt/firedamp
