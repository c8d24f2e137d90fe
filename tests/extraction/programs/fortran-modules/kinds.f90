module kinds
  use, intrinsic :: iso_fortran_env, only: dp => real64, int64
  implicit none
  real(dp), parameter :: half = 0.5_dp
end module kinds

module everything
  use kinds
end module everything

module logging
  integer :: log_unit = 11
contains
  subroutine note(text)
    character(len=*), intent(in) :: text
    write (log_unit, *) text
  end subroutine note
end module logging
