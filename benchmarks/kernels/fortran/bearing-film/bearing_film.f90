SUBROUTINE Bearing_Film(m, n, sweeps, h, p, w)
  IMPLICIT NONE
  INTEGER, INTENT(IN) :: m, n, sweeps
  REAL(8), DIMENSION(0:m-1,0:n-1) :: h, p, w
  INTEGER :: i, j, it, e, o
  DO it = 1, sweeps
    w = p
    DO i = 0, m-1
      e = MOD(i+1, m)      ! periodic around the journal
      o = MOD(i+m-1, m)
      DO j = 1, n-2
        p(i,j) = (h(e,j)**3*w(e,j) + h(o,j)**3*w(o,j) + h(i,j)**3*(w(i,j+1) + w(i,j-1)) &
                 - 0.01d0*(h(e,j) - h(o,j)))/(h(e,j)**3 + h(o,j)**3 + 2*h(i,j)**3)
      END DO
    END DO
  END DO
END SUBROUTINE
