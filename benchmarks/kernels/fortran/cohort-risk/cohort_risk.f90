subroutine cohort_risk(n, p, t, eta, x, xbar) bind(C)
  use iso_c_binding
  implicit none
  integer(c_int), value :: n, p
  real(c_double) :: t(n), eta(n), x(n,p), xbar(n,p), total
  integer :: i, j
  subjects: do i = 1, n
    total = 0
    xbar(i,:) = 0
    at_risk: do j = 1, n
      if (t(j) < t(i)) cycle at_risk
      total = total + exp(eta(j))
      xbar(i,:) = xbar(i,:) + exp(eta(j))*x(j,:)
    end do at_risk
    xbar(i,:) = xbar(i,:)/total
  end do subjects
end subroutine
