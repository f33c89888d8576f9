# Add the programs that your tasks run.
FROM python:3.11
COPY . /opt/toedac
RUN make -C /opt/toedac install
ENV PATH=/opt/toedac/.venv/bin:$PATH
ENTRYPOINT ["toedac"]
