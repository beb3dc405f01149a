# Kuramoto-Sivashinsky: smooth waves that break up into chaos.
u_t + u*u_x + u_xx + u_xxxx = 0
x in [0, 32*pi] periodic
t in [0, 100]
u = cos(x/16) * (1 + sin(x/16))  at t = 0
