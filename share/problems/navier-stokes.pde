# An incompressible flow in the plane. With data of u and v, a and nu are the unknowns.
u_t + a*(u*u_x + v*u_y) = -p_x + nu*(u_xx + u_yy)
v_t + a*(u*v_x + v*v_y) = -p_y + nu*(v_xx + v_yy)
u_x + v_y = 0
