"""The few-shot learner: a small trunk and a closed-form head, pretrained on simulated studies."""
