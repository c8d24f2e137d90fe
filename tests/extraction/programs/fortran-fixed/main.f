      PROGRAM OLD                                                       OLD00010
      INCLUDE 'sizes.inc'
      DIMENSION A(NMAX,NMAX), X(NMAX), Y(NMAX), Z(NMAX)
      EXTERNAL WAVE
      SQ(V) = V*V + H
      N = NMAX - 20
      H = 1.D0/N
      NSTEPS = 2
      DO 10 J = 1, NMAX
         X(J) = J*H
         Z(J) = 0
      DO 10 I = 1, NMAX
         W(I,J) = 1.D0/(I+J)
   10    A(I,J) = I - J
      DO 40 K = 1, 250
         CALL MATVEC(N, N-1, A, NMAX, X, Y, INFO)
         CALL RELAX('Twice', Z)
         AREA = QUAD(WAVE, 0.D0, 1.D0*K, 30000)
         TOTAL = 0
         DO 30 I = 1, N
            DO 30 J = 1, N                                              OLD00020
               IF (I .EQ. J) GO TO 30
               TOTAL = TOTAL + SQ(X(I))
     &            / (1 + SQ(X(J)) / (I + J))
   30    CONTINUE
         IF (MOD(K,125) .EQ. 0) WRITE (6,100) AREA, TOTAL, Y(5), Z(5)
         X(1) = X(1) + H
   40 CONTINUE
  100 FORMAT (4F16.4)
      END

      DOUBLE PRECISION FUNCTION WAVE(X)
      DOUBLE PRECISION X
      WAVE = SIN(X)*EXP(-X/100)
      END
