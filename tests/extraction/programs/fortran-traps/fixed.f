C     EACH PROCEDURE HAS A TRAP FOR OUTLINING, AS IN free.F90.
      SUBROUTINE NESTED
      G(X) = X + SHIFT
      F(X) = 2*G(X)
      SHIFT = 3
      TOTAL = 0
      DO 10 I = 1, 3 ! leaves
   10 TOTAL = TOTAL + F(1.0*I)
      PRINT *, 'NESTED', TOTAL
      END

      SUBROUTINE LATE
      F(X) = 2*X
      COMMON /LATER/ LAST
      DO 10 I = 1, 3 ! leaves
   10 LAST = F(1.0*I)
      PRINT *, 'LATE'
      END

      SUBROUTINE DOORS(N)
      SAVE KEPT
      KEPT = 0
      DO 10 I = 1, N ! leaves
   10 KEPT = I
      RETURN
      ENTRY SIDE(LAST)
      PRINT *, 'DOORS', KEPT
      DO 20 I = 1, 4 ! leaves
   20 LAST = I
      END

      SUBROUTINE KNOCK
      K = 1
      DO 10 I = 1, 2 ! leaves
   10 CALL SIDE(K)
      PRINT *, 'KNOCK', K
      END

      SUBROUTINE ALIAS
      COMMON /PAIR/ IA, IB
      DIMENSION IBOTH(2)
      EQUIVALENCE (IBOTH, IA)
      IB = 0
      DO 10 I = 1, 3 ! stays: second name
         IB = IB + 1
   10 IBOTH(2) = 2*IBOTH(2)
      DO 20 I = 1, 3 ! leaves
         IB = IB + 1
   20 CALL TWICE
      PRINT *, 'ALIAS', IB
      END

      SUBROUTINE TWICE
      COMMON /PAIR/ IA, IB
      DIMENSION IBOTH(2)
      EQUIVALENCE (IBOTH, IA)
      IBOTH(2) = 2*IBOTH(2)
      END

      SUBROUTINE THREAD
C$    INCLUDE 'omp_lib.h'
      INTEGER TOTAL
      TOTAL = 0
      DO 10 I = 1, 3 ! leaves
   10 TOTAL = TOTAL + I
      PRINT *, 'THREAD', TOTAL
      END

      SUBROUTINE EACH
      COMMON /OWN/ MINE
C$OMP THREADPRIVATE(/OWN/)
      K = 0
C$OMP PARALLEL NUM_THREADS(2) REDUCTION(+:K) ! leaves
C$OMP CRITICAL
      MINE = MINE + 1
      K = K + MINE
C$OMP END CRITICAL
C$OMP END PARALLEL
      PRINT *, 'EACH', K
      END

      SUBROUTINE TABBED
	K = 0
	IF (K .GT. 0) GO TO 20
	DO 10 I = 1, 3 ! leaves
	K = K + I
  10	CONTINUE
  20	CONTINUE
	PRINT *, 'TABBED', K
      END

      SUBROUTINE FORMS
      DO 20 I = 1, 2 ! leaves
         WRITE (6, 10) I
   10    FORMAT (' FORMS', I3)
   20 CONTINUE
      PRINT 10, I
      END

      SUBROUTINE STRANGE
      PARAMETER N = 3
      COMMON /LATER/ LAST
      DO 10 I = 1, N ! stays: does not understand
   10 LAST = I
      PRINT *, 'STRANGE'
      END

      COMMON /LATER/ LAST
      CALL NESTED
      CALL LATE
      PRINT *, LAST
      CALL STRANGE
      PRINT *, LAST
      CALL DOORS(5)
      CALL SIDE(K)
      PRINT *, K
      CALL KNOCK
      CALL ALIAS
      CALL THREAD
      CALL EACH
      CALL TABBED
      CALL FORMS
      END
