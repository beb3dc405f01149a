# Korteweg-de Vries: a tall soliton overtakes a low one.
u_t + 6*u*u_x + u_xxx = 0
let soliton(c, start) = c/2 * sech(sqrt(c)/2 * (x - start))^2
x in [-30, 30] periodic
t in [0, 20]
u = soliton(1.5, -15) + soliton(0.5, -4)  at t = 0
