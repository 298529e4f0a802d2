"""An image file: one note, which is the same from any path."""

from casenote.files.rows import Row
from casenote.files.source import Source
from casenote.limits import MAX_IMAGE_BYTES
from casenote.notes.images.pictures import data_url, read_picture
from casenote.records.images import NO_CAPTION


def read(source: Source) -> list[Row]:
    picture = read_picture(source.data(MAX_IMAGE_BYTES), source.name)
    fields = {
        "id": f"image-{picture.image.id:.20}",
        "text": source.file_name or NO_CAPTION,
        "source": source.file_name,
        "image": [data_url(picture.image.media_type, picture.data, source.file_name)],
    }
    return [Row("message", fields, source.name)]
