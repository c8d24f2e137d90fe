C     ROW I OF A HOLDS THE DIAGONAL TERM OF EQUATION I AND THE MB-1
C     TERMS TO ITS RIGHT.  ON RETURN IT HOLDS D AND THE MULTIPLIERS.
      SUBROUTINE BANDLD(N, MB, SHIFT, A)
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      DIMENSION A(N,MB)
C
      DO 10 I = 1, N
         A(I,1) = A(I,1) + SHIFT
   10 CONTINUE
C
      DO 40 I = 1, N - 1
         LAST = MIN(MB, N-I+1)
         DO 30 L = 2, LAST
            C = A(I,L)/A(I,1)
            DO 20 K = L, LAST
               A(I+L-1,K-L+1) = A(I+L-1,K-L+1) - C*A(I,K)
   20       CONTINUE
            A(I,L) = C
   30    CONTINUE
   40 CONTINUE
      RETURN
      END
