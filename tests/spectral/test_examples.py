def test_eigenfaces(run, data_dir):
    figures = run("eigenfaces.py", data_dir)
    assert figures["components"] < 80 and figures["accuracy"] >= 0.95


def test_denoising_and_inpainting(run):
    figures = run("restore_image.py")
    assert figures["denoised PSNR"] > figures["noisy PSNR"] + 6
    assert figures["inpainted PSNR"] > figures["gappy PSNR"] + 11


def test_voices_and_foetal_heartbeat(run, data_dir):
    figures = run("separate_signals.py", data_dir)
    assert figures["worst voice correlation"] > 0.999
    assert 75 < figures["mother's pulse"] < 90 and 125 < figures["child's pulse"] < 145


def test_searching_med(run, data_dir):
    assert run("search_med.py", data_dir)["precision at 10"] > 0.72
