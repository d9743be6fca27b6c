"""The characters that a new network learns. Trained weights carry their own alphabet."""

ASCII = "".join(map(chr, range(0x20, 0x7F)))
ACCENTED = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØŒÙÚÛÜàáâãäåæçèéêëìíîïñòóôõöøœùúûüß"
ALPHABET = ASCII + ACCENTED + "€£°"
