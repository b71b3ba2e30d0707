_target_: cube.Cube
d: ${d}
arms: 200
