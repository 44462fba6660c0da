import numpy as np

from imgquant.classes.classesfile import read_classes
from imgquant.classes.classify import classify
from imgquant.classes.learn import learn


def test_two_halves():
    truth = np.repeat([[2, 7]], 40, axis=1).repeat(60, axis=0)
    image = (truth * 20 + np.random.default_rng(0).normal(0, 5, truth.shape)).astype(np.uint8)
    marks = truth * (np.arange(60) % 20 == 5)[:, None]
    classes = read_classes(learn([image], [marks]).encode())
    assert np.array_equal(classify(image, classes).labels, truth)
