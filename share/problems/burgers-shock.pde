# Viscous Burgers: a sine wave that steepens into a shock at x = 0.
u_t + u*u_x = nu*u_xx
let nu = 0.01/pi
x in [-1, 1]
t in [0, 1]
u = -sin(pi*x)  at t = 0
u = 0           at x = -1
u = 0           at x = 1
