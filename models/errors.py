class ModelError(Exception):
    """An image, dataset or bundle can't be used. The message names the cause and the fix."""


class ImageError(ModelError):
    """The bytes are not a whole image."""


class ImageTooLargeError(ImageError):
    pass


class DatasetError(ModelError):
    pass


class BundleError(ModelError):
    pass
