FROM python:3.12-slim

RUN useradd --create-home casenote
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir '/source[postgres,server]'

USER casenote
# Downloads the embedding model into the image, so that a container needs no network but its database.
RUN casenote doctor --db :memory:

EXPOSE 8000
ENTRYPOINT ["casenote"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
