stockade_layer(PUBLIC stockade_base)
