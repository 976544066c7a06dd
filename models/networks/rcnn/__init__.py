"""Faster R-CNN (Ren et al., 2015) with a fixed number of candidates, so that it exports like one stage."""
