      SUBROUTINE CREEP_HISTORY(NE, NT, DS, T, EPS)
C     SUPERPOSITION OF STRESS STEPS IN CONCRETE
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      DIMENSION DS(NE,NT), T(NT), EPS(NE,NT)
      DO 30 I = 1, NE
        DO 20 J = 1, NT
          S = 0.D0
          DO 10 K = 1, J
            AGE = DBLE(J-K+1)
            S = S + DS(I,K)*(1.D0 + T(K)*AGE**0.3D0)
   10     CONTINUE
          EPS(I,J) = S
   20   CONTINUE
   30 CONTINUE
      END
