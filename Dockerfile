FROM python:3.11.13-slim-bookworm

# Code compiled for a generic processor stays valid when the image moves to another machine.
ENV NUMBA_CPU_NAME=generic \
    VANEWATCH_SERVICE__STATE=/var/lib/vanewatch \
    VANEWATCH_SERVICE__LISTEN=0.0.0.0:9464

COPY . /src
# The engine is compiled now, into the installed package, so that a start neither waits nor writes.
RUN pip install --no-cache-dir /src \
    && rm -r /src \
    && python -c "from monitor.engine.site import warm_up; warm_up()" \
    && useradd --uid 10001 --no-create-home vanewatch \
    && install --directory --owner vanewatch /var/lib/vanewatch

USER 10001
VOLUME /var/lib/vanewatch
EXPOSE 9464

# Ready, not merely alive: whatever waits for this container may then publish.
# Docker can pass the host's proxy settings in, which must not apply to this request.
HEALTHCHECK --interval=15s --timeout=10s --start-period=2m \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9464/readyz')"]

ENTRYPOINT ["vanewatch"]
CMD ["run"]
