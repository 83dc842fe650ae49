"""scikit-learn's classical models. Each module fits one, tunes it, and writes it as an ONNX graph."""
