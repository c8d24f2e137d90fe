      SUBROUTINE BUS_INJECTION(N, LD, G, B, V, TH, P)
*     POLAR FORM OF THE LOAD FLOW EQUATIONS
      INTEGER N, LD, I, K
      REAL*8 G(LD,*), B(LD,*), V(*), TH(*), P(*)
      DO 5 I = 1, N
         P(I) = 0.0D0
    5 CONTINUE
      DO 20 I = 1, N
         DO 10 K = 1, N
            P(I) = P(I) + V(I)*V(K)*(G(I,K)*DCOS(TH(I)-TH(K))
     &                             + B(I,K)*DSIN(TH(I)-TH(K)))
   10    CONTINUE
   20 CONTINUE
      RETURN
      END
