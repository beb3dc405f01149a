# Viscous Burgers: a bump that steepens as it travels.
u_t + u*u_x = nu*u_xx
let nu = 0.1
x in [-8, 8] periodic
t in [0, 10]
u = exp(-(x + 2)^2)  at t = 0
