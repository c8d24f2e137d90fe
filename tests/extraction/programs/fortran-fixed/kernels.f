C     MULTIPLIES, ROW BY ROW.
      SUBROUTINE MATVEC(M, N, A, LDA,                                   KER00010
     1                  X, Y, INFO)
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      DIMENSION A(LDA,*), X(1), Y(M)
      DATA ZERO /0.D0/
      INFO = INFO + 1
      IF (M .LE. 0) RETURN                                              KER00020
      DO 30 L = 1, 8
      DO 20 I = 1, M
         Y(I) = ZERO
         DO 10 J = 1, N
            Y(I) = Y(I) + A(I,J)*X(J)
   10    CONTINUE
   20 CONTINUE
   30 CONTINUE
      IF (N .GT. 0) GO TO 99
      INFO = -1
   99 END

C     NOTHING HOT CALLS THIS.
      SUBROUTINE REPORT(N)
      WRITE (7,*) N
      END

      SUBROUTINE RELAX(MODE, Z)
      INCLUDE 'sizes.inc'
      CHARACTER*(*) MODE
      DIMENSION Z(NMAX)
      SAVE NCALLS
      DATA NCALLS /0/
      NCALLS = NCALLS + 1
      L = 0
    5 L = L + 1
      DO 10 I = 1, NMAX
      DO 10 J = 1, NMAX
   10 Z(I) = Z(I) + H*W(I,J)/(NCALLS + LEN(MODE))
      IF (MODE .EQ. 'Twice' .AND. L .LT. 2*NSTEPS) GO TO 5
      RETURN
      END

      REAL*8 FUNCTION QUAD(F, A, B, N)
      REAL*8 F, A, B
	QUAD = 0
	DO I = 1, N
	   QUAD = QUAD + F(A + (B-A)*I/N)
	1      * (B-A)/N
	END DO
      END
